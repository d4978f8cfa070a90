"""Training, models, and keeping a model well."""

import shutil
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from edgeloc.health import Health
from edgeloc_hub.errors import ConflictError
from edgeloc_hub.shapes import Shape
from edgeloc_hub.training.learning import RatedModel
from edgeloc_hub.training.mending import Mend
from edgeloc_hub.training.models import StoredModel
from edgeloc_hub.training.trainer import Training, work_folder
from edgeloc_hub.web.needs import OWNER, TheHub, attachment, raw_body
from edgeloc_hub.web.routes.survey import JsonLines

router = APIRouter(prefix="/api", tags=["Train"], dependencies=OWNER)


class TrainingRequest(Shape):
    recent: bool = False
    """Refuse to start without recent scans. Training always learns from those that there are."""
    use: bool | None = None
    """Put the new model to use, unless it is worse. By default, only if there is none yet."""


@dataclass(frozen=True)
class HealthReport(Health):
    survey_again: bool | None = None


@dataclass(frozen=True)
class MendingReport:
    """``mend`` is the latest that the hub made by itself. ``failure`` says why its latest try failed."""

    mend: Mend | None
    in_use: bool
    failure: str | None


@dataclass(frozen=True)
class TeachingReport:
    """``pending``: a change of the anchors, or a visit, is being learned. ``trouble`` says why one was not.

    ``refused`` is then the id of the model that was made of it, if the check kept that from use.
    ``overruled`` counts the earlier corrections that the latest one dropped.
    """

    pending: bool
    trouble: str | None
    refused: str | None
    overruled: int


@router.get("/training")
def get_training(hub: TheHub) -> Training:
    return hub.trainer.training


@router.post("/training")
def start_training(hub: TheHub, request: TrainingRequest | None = None) -> Training:
    request = request or TrainingRequest()
    if request.recent and not hub.recent.content():
        raise ConflictError("no recent scans have been kept yet; let some devices scan first")
    return hub.learning.train(request.use)


@router.delete("/training", status_code=204)
def cancel_training(hub: TheHub) -> None:
    hub.trainer.cancel()


@router.get("/teaching")
def get_teaching(hub: TheHub) -> TeachingReport:
    teaching = hub.teaching
    refused = one.model if (one := teaching.refused) else None
    return TeachingReport(teaching.is_pending(), teaching.trouble, refused, teaching.overruled)


@router.post("/teaching", status_code=204)
def retry_teaching(hub: TheHub) -> None:
    """Tries again at once, after a training that failed or was cancelled."""
    hub.teaching.try_again()


@router.get("/models")
def list_models(hub: TheHub) -> list[StoredModel]:
    return hub.models.all()


@router.get("/models/ratings")
def rate_models(hub: TheHub) -> list[RatedModel]:
    """How the model in use and the newest others do on the latest scans."""
    return hub.learning.ratings()


@router.post("/models", openapi_extra=raw_body("application/octet-stream"))
async def upload_model(request: Request, hub: TheHub) -> StoredModel:
    """Checks a model file and keeps it, without putting it to use."""
    await run_in_threadpool(hub.models.check_room)
    draft = work_folder(hub.folder.models) / "upload.edgeloc"
    try:
        with draft.open("wb") as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
        return await run_in_threadpool(hub.add_model, draft)
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


@router.post("/models/{model_id}/use")
def use_model(hub: TheHub, model_id: str) -> StoredModel:
    return hub.use_model(model_id)


@router.get("/models/{model_id}/file", response_class=Response)
def download_model(hub: TheHub, model_id: str) -> Response:
    content = hub.models.content(model_id)
    return Response(content, media_type="application/octet-stream", headers=attachment("site.edgeloc"))


@router.delete("/models/{model_id}", status_code=204)
def remove_model(hub: TheHub, model_id: str) -> None:
    hub.models.remove(model_id)
    hub.events.changed("models")


@router.get("/health")
def get_health(hub: TheHub, reuse: bool = False) -> HealthReport:
    """Whether the site has changed since the survey, from the sample of recent scans.

    With `reuse`, the findings on a sample of thousands may be up to a minute old.
    """
    health = hub.recent.health(may_reuse=reuse)
    return HealthReport(**vars(health), survey_again=health.survey_again)


@router.get("/mending")
def get_mending(hub: TheHub) -> MendingReport:
    state = hub.mender.state
    return MendingReport(state.mend, hub.mender.mend_in_use is not None, state.failure)


@router.post("/mending/undo", status_code=204)
def undo_mend(hub: TheHub) -> None:
    """Goes back to the model before the latest mend. The hub does not make that mend again."""
    hub.mender.undo()


@router.post("/mending/dismiss", status_code=204)
def dismiss_mend(hub: TheHub) -> None:
    """Takes the news of the latest mend out of the status."""
    hub.mender.dismiss()


@router.get("/health/scans", response_class=JsonLines)
def download_recent_scans(hub: TheHub) -> JsonLines:
    """The sample since an anchor last moved, for `edgeloc train --recent` on another computer."""
    return JsonLines(hub.recent.content(hub.moves.since), headers=attachment("recent.jsonl"))
