"""A new kind for unidata: 16-bit WAV clips in class folders, decoded once and then read from the cache."""

import wave
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unidata.plugin import BaseDataset, Options, Paths, Records, derived, files, listed, whole_number


class Clips(NamedTuple):
    sound: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class AudioOptions(Options):
    rate: int = 8000
    frames: int = 8000


class AudioDataset(BaseDataset[Clips]):
    kind = "audio"

    def __init__(self, folder, **options):
        super().__init__(**options)
        self.dataset_dir = files.existing(folder)
        clips = _clips_in(self.dataset_dir)
        if not clips:
            raise ValueError(f"{self.dataset_dir} has no WAV file in a class folder. Check the path.")
        self.paths = Paths(self.dataset_dir, clips)
        class_names, self.labels = np.unique([clip.partition("/")[0] for clip in clips], return_inverse=True)
        self.class_names = class_names.tolist()

    def __len__(self):
        return len(self.paths)

    def preprocess(self, batch_size=32, rate=8000, frames=8000):
        """Resample each clip to `rate`, and cut or pad it to `frames`: at a random place while training."""
        return self.configure(
            AudioOptions(batch_size, whole_number("rate", rate), whole_number("frames", frames))
        )

    def read(self, indices, context):
        frames = self.options.frames
        sound = np.zeros((len(indices), frames), np.float32)
        clips = self._records.fetch(indices, self.paths.stamps, self._decode)
        places = context.random("start") if context.training else np.zeros(len(indices))
        for row, clip, place in zip(sound, clips, places, strict=True):
            start = int(place * max(len(clip) - frames, 0))
            part = clip[start : start + frames]
            row[: len(part)] = part
        return Clips(sound, self.labels[indices])

    @derived
    def _records(self):
        # The cached clips depend on the rate. `frames` and the random place are applied afterwards.
        return Records(self.cache, "audio", self.options.rate, self.paths, np.float32)

    def _decode(self, index):
        path = self.paths[index]
        with files.open_binary(path) as file, wave.open(file) as clip:
            if clip.getsampwidth() != 2 or not clip.getnframes():
                raise ValueError(f"{path} is empty or not 16-bit. Convert or remove it.")
            first_channel = np.frombuffer(clip.readframes(-1), "<i2")[:: clip.getnchannels()]
            step = clip.getframerate() / self.options.rate
        # Linear interpolation keeps the example short. A real kind would filter first.
        return np.interp(
            np.arange(0, len(first_channel), step), np.arange(len(first_channel)), first_channel / 32768
        )

    def split_classes(self):
        return self.labels

    def identity(self):
        return self.paths.identity()

    def extra_state(self):
        return {"classes": self.class_names}

    def restore(self, extra_state):
        saved = extra_state["classes"]
        if unknown := sorted(set(self.class_names) - set(saved)):
            raise ValueError(f"The saved state lacks the classes {listed(unknown)}. Leave their folders out.")
        saved_ids = np.array([saved.index(name) for name in self.class_names])
        self.class_names = saved
        self.labels = saved_ids[self.labels]

    @classmethod
    def recognise(cls, path):
        return 2 if files.is_dir(path) and _clips_in(path) else 0

    @classmethod
    def sample(cls, folder):
        for pitch in range(200, 600, 10):
            path = folder / ("low" if pitch < 400 else "high") / f"{pitch}.wav"
            path.parent.mkdir(exist_ok=True)
            with wave.open(str(path), "wb") as clip:
                clip.setparams((1, 2, 8000, 0, "NONE", ""))
                clip.writeframes((9000 * np.sin(np.arange(12000) * np.pi * pitch / 4000)).astype("<i2"))
        return cls(folder, cache=folder / ".cache").preprocess(batch_size=8)


def _clips_in(folder):
    """The WAV files below its sub-folders, as relative paths."""
    found = (prefix + name for prefix, names in files.walk(folder) for name in names)
    return [path for path in found if "/" in path and path.lower().endswith(".wav")]
