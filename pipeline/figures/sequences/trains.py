"""The lengths of the trains of one stimulus."""

import numpy as np
import pandas as pd

from pipeline.analysis.erp.estimate import mean_of
from pipeline.figures.drawing import Drawing
from pipeline.figures.erp.waves import length_ticks
from pipeline.figures.style import COLUMN_WIDTH, colours, new_figure


def draw_trains(trains: pd.DataFrame) -> Drawing:
    longest = int(np.clip(trains.length.quantile(0.99), 4, 20))
    lengths = np.arange(1, longest + 1)
    groups = sorted(set(trains.group))
    if len(groups) > 8:
        trains, groups = trains.assign(group="all stimuli"), ["all stimuli"]

    figure = new_figure(2.1, width=COLUMN_WIDTH)
    axes, tables = figure.subplots(), []
    for index, (group, colour) in enumerate(colours(groups).items()):
        own = trains[trains.group == group]
        shares = pd.crosstab(own.subject, own.length.clip(upper=longest), normalize="index")
        mean, error, _ = mean_of(shares.reindex(columns=lengths, fill_value=0).to_numpy(float))
        width = 0.8 / len(groups)
        x = lengths - 0.4 + (index + 0.5) * width
        axes.bar(x, mean, width, yerr=error, color=colour, error_kw={"lw": 0.6})
        tables.append(
            pd.DataFrame({"group": group, "length": lengths, "share": mean, "standard_error": error})
        )
    length_ticks(axes, lengths, longest, most=12)
    axes.set(xlabel="Train length", ylabel="Share of trains")
    bars = [container for container in axes.containers if hasattr(container, "patches")]
    axes.legend(bars, groups, title=trains.by.iloc[-1])
    return Drawing(figure, pd.concat(tables))
