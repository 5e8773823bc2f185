"""Runs epochs of diffBloch's own refinement, and prints their time and the first one's intensities as JSON."""

import argparse
import contextlib
import json
import logging
import re
import statistics
from typing import Any
from unittest import mock

from diffBloch.app.program import refine_experiment
from diffBloch.config.schema import LossMetricsConfig

ENOUGH_SECONDS = 5


class TimedEnoughError(Exception):
    pass


class EpochTimes(logging.Handler):
    """Reads diffBloch's profile, and stops it before it writes its reports."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: list[float] = []

    def emit(self, record: logging.LogRecord) -> None:
        if match := re.search(r"epoch \d+ \(total\) +([\d.]+) ms", record.getMessage()):
            self.seconds.append(float(match[1]) / 1e3)
            if sum(self.seconds) > ENOUGH_SECONDS:
                raise TimedEnoughError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("device")
    parser.add_argument("--keep-activations", action="store_true")
    arguments = parser.parse_args()

    times = EpochTimes()
    logging.basicConfig(level=logging.INFO, handlers=[times])
    intensities: list[list[float]] = []
    make_loss = LossMetricsConfig.to_loss

    def watched_loss(config: Any) -> Any:
        loss = make_loss(config)

        def watch(aligned: Any) -> Any:
            intensities.append(aligned.calculated[0].tolist())
            return loss(aligned)

        return watch

    with mock.patch.object(LossMetricsConfig, "to_loss", watched_loss), contextlib.suppress(TimedEnoughError):
        checkpointed = not arguments.keep_activations
        refine_experiment(arguments.folder, device=arguments.device, profile=True, checkpoint_activations=checkpointed)
    print(json.dumps({"seconds": statistics.median(times.seconds[1:] or times.seconds), "intensities": intensities[0]}))


if __name__ == "__main__":
    main()
