"""From the options to `Covariates`, which the cache holds if they all come from files."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real

from unidata.plugin import Allocate, Cache, Inferences, JsonObject, Store, digest
from unidata_traffic.covariates.asking import Asked
from unidata_traffic.covariates.held import Covariates
from unidata_traffic.covariates.job import Job
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening.request import Request
from unidata_traffic.opening.series import Series, files_among, members_of
from unidata_traffic.opening.sources import Source


def opened(
    asked: Asked,
    sources: Sequence[Source],
    request: Request,
    series: Series,
    horizon: int,
    cache: Cache | None,
) -> Covariates:
    """Read the covariates for `series`, which `request` has made of `sources`."""
    if asked.is_empty:
        return Covariates()
    facts = series.facts
    sensor_column = Inferences.from_json(facts.inferences).chosen.get("sensor column")
    job = Job(
        asked,
        sources if asked.own_columns else [],
        request.file_options,
        sensor_column=None if sensor_column is None else str(sensor_column),
        sensors=facts.sensors or list(map(str, facts.columns or range(facts.source_sensor_count))),
        clock=series.clock_ahead(horizon),
        many=series if isinstance(series, ManySeries) else None,
        steps=len(series.values),
        horizon=horizon,
        source_steps=facts.source_steps,
        has_timestamps=facts.has_timestamps,
        is_resampled=request.resample is not None,
        infers_missing_value=not request.states_missing_value or isinstance(request.missing_value, Mapping),
        stated_markers=[float(request.missing_value)] if isinstance(request.missing_value, Real) else [],
    )
    tables = [*job.sources, *(other.source for other in asked.other_tables)]
    if not files_among(tables):
        return Covariates(Store(partial(_convert, job)))
    times = [None if own is None else digest(own) for own in (job.clock.instants, job.clock.local)]
    key = ({**job._asdict(), "clock": job.clock.dated, "many": job.many and job.many.identity()}, times)
    return Covariates(Store(partial(_convert, job), cache, "covariates", members_of(tables), key))


def _convert(job: Job, allocate: Allocate) -> JsonObject:
    from unidata_traffic.covariates.converting import convert  # which loads Arrow

    return convert(job, allocate)
