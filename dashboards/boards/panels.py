"""The kinds of panel. Queries are plain PromQL: the board narrows them to its variables."""

from collections.abc import Mapping
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = model.DataSourceRef("prometheus", "${datasource}")

Panel = Any  # the SDK's builders share their methods, and no base class
Queries = Mapping[str, str]
"""From a legend, which may name {{labels}}, to its query."""
States = Mapping[int, tuple[str, str]]
"""From a value to its word and colour."""


def rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({counter}[$__rate_interval]))"


def hourly(counter: str, by: str = "") -> str:
    """For what is too rare for a rate a second."""
    return f"sum by ({by}) (increase({counter}[1h]))"


def quantiles(histogram: str, legend: str, by: str) -> Queries:
    buckets = rate(f"{histogram}_bucket", f"le, {by}")
    return {f"{legend} p{p}": f"histogram_quantile({p / 100}, {buckets})" for p in (50, 95)}


def properties(**values: object) -> list[model.DynamicConfigValue]:
    """A field's overrides. Write custom.lineWidth as custom_lineWidth."""
    return [model.DynamicConfigValue(key.replace("_", "."), value) for key, value in values.items()]


def graph(title: str, about: str, unit: str, queries: Queries, *, limit: float | None = None) -> Panel:
    """Lines over time. `limit` is drawn as a dashed line."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    tooltip = common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI)
    panel = _panel(timeseries.Panel(), title, about, unit, queries).span(12).height(8).axis_soft_min(0)
    panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
    panel.legend(legend.placement(options.LegendPlacement.BOTTOM))
    panel.tooltip(tooltip.sort(options.SortOrder.DESCENDING)).show_points(options.VisibilityMode.NEVER)
    if limit is not None:
        dashed = common.GraphThresholdsStyleConfig().mode(options.GraphTresholdsStyleMode.DASHED)
        panel.thresholds(_steps("transparent", {limit: "red"})).thresholds_style(dashed).axis_soft_max(limit)
    return panel


def tiles(
    title: str,
    about: str,
    unit: str,
    queries: Queries,
    *,
    states: States | None = None,
    colours: tuple[str, Mapping[float, str]] = ("text", {}),
) -> Panel:
    """The present values. `colours` is the first colour, and the value from which each other one holds."""
    panel = _panel(stat.Panel(), title, about, unit, queries, instant=True).span(6).height(4)
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"])).thresholds(_steps(*colours))
    panel.graph_mode(options.BigValueGraphMode.NONE)
    if any("{{" in legend for legend in queries):
        panel.text_mode(options.BigValueTextMode.VALUE_AND_NAME)
    if states:
        panel.mappings(_words(states)).color_mode(options.BigValueColorMode.BACKGROUND)
    return panel


def timeline(title: str, about: str, queries: Queries, states: States) -> Panel:
    panel = _panel(statetimeline.Panel(), title, about, "none", queries).span(24).height(7)
    # Under thresholds, Grafana would merge the values before it maps them.
    panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED))
    return (
        panel.mappings(_words(states)).merge_values(True).legend(common.VizLegendOptions().show_legend(False))
    )


def table(title: str, about: str, unit: str, columns: Queries) -> Panel:
    """A row for each set of labels, and a column for each query that has a name."""
    panel = _panel(tables.Panel(), title, about, unit, {}).span(24).height(8).show_header(True)
    for target in _targets(columns, instant=True):
        panel.with_target(target.format(PromQueryFormat.TABLE))
    # Grafana calls a lone query's column Value, and each of several after its letter.
    names = {f"Value #{chr(65 + n)}" if len(columns) > 1 else "Value": name for n, name in enumerate(columns)}
    hidden = ["Time", *(field for field, name in names.items() if not name)]
    layout = {"excludeByName": dict.fromkeys(hidden, True), "renameByName": names}
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    return panel.with_transformation(model.DataTransformerConfig("organize", options=layout))


def _panel(panel: Panel, title: str, about: str, unit: str, queries: Queries, instant: bool = False) -> Panel:
    return (
        panel.title(title)
        .description(about)
        .unit(unit)
        .datasource(SOURCE)
        .targets(_targets(queries, instant))
    )


def _targets(queries: Queries, instant: bool) -> list[prometheus.Dataquery]:
    targets = [
        prometheus.Dataquery().datasource(SOURCE).ref_id(chr(65 + n)).expr(query).legend_format(legend)
        for n, (legend, query) in enumerate(queries.items())
    ]
    return [target.instant() if instant else target.range() for target in targets]


def _steps(first: str, others: Mapping[float, str]) -> dashboard.ThresholdsConfig:
    steps = [model.Threshold(None, first), *(model.Threshold(*step) for step in others.items())]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def _words(states: States) -> list[model.ValueMapping]:
    return [model.ValueMap({str(value): model.ValueMappingResult(*state) for value, state in states.items()})]
