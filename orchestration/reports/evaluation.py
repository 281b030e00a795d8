"""The report of an evaluation."""

from typing import TYPE_CHECKING

from framebank.orchestration.evaluation.assessment import Assessment
from framebank.orchestration.reports.page import write_page
from framebank.orchestration.workspace import Workspace
from framebank.storage import Location

if TYPE_CHECKING:
    from framebank.orchestration.evaluation.result import Evaluated


def write_report(location: Location, result: "Evaluated", tested: Assessment, workspace: Workspace) -> None:
    write_page(location, "evaluation.html", result=result)
