"""Builds the extraction pipeline around a list of videos, and runs it."""

from collections.abc import Sequence

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from framebank.errors import FramebankError, UsageError, require_extra
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.records import Source
from framebank.features.extraction.site import Site
from framebank.pipelines.dofns import Report
from framebank.pipelines.transforms import ExtractFeatures

# The default runner would download a binary, and the multi-process mode listens on every interface.
_EMBEDDED = ["--runner=FnApiRunner", "--direct_running_mode=in_memory", "--direct_num_workers=1"]
_BATCH_VIDEOS = 16


def launch(
    sources: Sequence[Source], *, needs: Needs, site: Site, runner: str | None, beam_options: Sequence[str]
) -> None:
    """Run to the end, in this process unless a runner is named."""
    try:
        pipeline = beam.Pipeline(options=PipelineOptions([*_flags(runner, beam_options), *beam_options]))
    except ValueError as error:
        raise UsageError(f"--runner {runner}: {error}") from error
    if beam_options:
        known, given = (
            pipeline.options.get_all_options(retain_unknown_options=keep) for keep in (False, True)
        )
        if unknown := sorted(given.keys() - known.keys()):
            raise UsageError(f"Beam has no option --{unknown[0]}; framebank's own options go before the --")
    batches = [sources[first : first + _BATCH_VIDEOS] for first in range(0, len(sources), _BATCH_VIDEOS)]
    videos = (
        pipeline | beam.Create(batches, reshuffle=bool(runner)).with_output_types(object) | beam.FlatMap()
    )
    videos | ExtractFeatures(needs=needs, site=site) | beam.ParDo(Report(site))
    try:
        pipeline.run().wait_until_finish()
    except (FramebankError, OSError) as error:
        # Beam raises a copy, with the name of its step added to the message.
        raise error.__context__ if type(error.__context__) is type(error) else error from None


def _flags(runner: str | None, given: Sequence[str]) -> list[str]:
    if runner != "DaskRunner":
        return [f"--runner={runner}"] if runner else _EMBEDDED
    require_extra("distributed", extra="dask", purpose="--runner DaskRunner")
    names = {option.partition("=")[0] for option in given}
    if not names & {"--dask_client_address", "--dask_scheduler_file"}:
        raise UsageError("--runner DaskRunner needs a cluster; add -- --dask_client_address=tcp://HOST:PORT")
    sizing = [] if names & {"--dask_npartitions", "--dask_partition_size"} else ["--dask_partition_size=1"]
    return ["--runner=apache_beam.runners.dask.dask_runner.DaskRunner", *sizing]
