"""`TrainSteps`: the steps that the statistics come from, and all that is fitted on them."""

from collections.abc import Iterable
from typing import NamedTuple

from unidata.plugin import Array, Indices, JsonObject, Summary
from unidata_traffic.covariates.held import Covariates
from unidata_traffic.many.series import ManySeries
from unidata_traffic.many.summaries import by_series
from unidata_traffic.opening.presets import PublishedBy
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.options import TrafficOptions
from unidata_traffic.reading import fitting
from unidata_traffic.reading.encoding import fit_covariates


class TrainSteps(NamedTuple):
    """A series, and how its train period is counted."""

    series: Series
    weights: Array
    """How often each step counts in the statistics."""
    paper: PublishedBy | None
    """The one whose way of counting stands in for the strict one."""

    @classmethod
    def of(
        cls,
        series: Series,
        windows: Windows,
        train: Indices,
        held_out: Iterable[Indices | None],
        paper: PublishedBy | None,
    ) -> "TrainSteps":
        """Weigh the steps of the windows `train`."""
        if paper == "LargeST":
            weights = fitting.largest_weights(windows, train)
        elif paper == "DCRNN":
            weights = fitting.dcrnn_weights(windows, train)
        else:
            weights = fitting.strict_weights(windows, train, held_out)
        return cls(series, weights, paper)

    def fit(self, options: TrafficOptions, covariates: Covariates) -> JsonObject:
        """The statistics of the readings, and the statistics and vocabularies of the covariates."""
        series = self.series
        if isinstance(series, ManySeries):
            fitted = fitting.of_many(by_series(series, self.weights), options, series)
        else:
            fitted = fitting.statistics_of(self.summary(options), options).to_json()
        if covariates.columns:
            fitted["covariates"] = fit_covariates(covariates, series, self.weights, options.method)
        return fitted

    def summary(self, options: TrafficOptions) -> Summary:
        """The readings by sensor and feature."""
        series = self.series
        marker = None if self.paper else series.marker  # the papers count a missing value as a reading
        return fitting.summarise(
            series.values, series.incomplete, self.weights, marker, extremes=options.needs_extremes
        )
