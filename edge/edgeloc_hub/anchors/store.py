"""The hub's anchors. An edit of their file takes effect as it is saved, and a bad one changes nothing."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgeloc.anchors import MAX_ANCHORS, Anchor
from edgeloc.files import stamp, write_atomically
from edgeloc.site import Space
from edgeloc_hub.anchors.table import AnchorTable
from edgeloc_hub.errors import ConflictError, HubError, NotFoundError

_log = logging.getLogger(__name__)


class Anchors:
    """Any thread may use it. ``known_as`` gives the id that scans have for a renamed receiver."""

    def __init__(self, path: Path, known_as: Callable[[str], str], changed: Callable[[], None]) -> None:
        self._path, self._known_as, self._changed = path, known_as, changed
        self.lock, self._table = threading.RLock(), AnchorTable()
        self.on_relabel: Callable[[Callable[[Anchor], bool], dict[str, Any]], None] = lambda *_: None
        """Is told of ``change_those``, under the lock."""
        self._stamp: object = None
        self.problem: str | None = None
        """Why the file is not the version in use."""
        self.refresh()

    @property
    def all(self) -> list[Anchor]:
        """Under the ids that scans have. It reads no file."""
        return [replace(anchor, id=name) for name, anchor in self._by_known_id().items()]

    @property
    def degrees(self) -> bool:
        """Whether the file names its columns longitude and latitude."""
        return self._table.degrees

    def get(self, anchor_id: str) -> Anchor | None:
        anchor = self._by_known_id().get(name := self._known_as(anchor_id))
        return anchor and replace(anchor, id=name)

    def spaces(self) -> list[Space]:
        return list(dict.fromkeys(anchor.space for anchor in self.all if is_placed(anchor)))

    def refresh(self) -> None:
        """Takes up the file, if it has changed."""
        with self.lock:
            if (seen := stamp(self._path)) == self._stamp:
                return
            try:
                self._table = (
                    AnchorTable.parse(self._path.read_bytes(), self._path) if seen else AnchorTable()
                )
                self.problem = None
            except (HubError, OSError) as error:
                self.problem = str(error)
                _log.warning("the anchors stay as they were: %s", error)
            self._stamp = seen
        self._changed()

    def change(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Sets the given fields of each anchor, by its id. An id that is new is added."""
        with self.lock:
            self.check_file()
            rows, present = {anchor.id: anchor for anchor in self._table.anchors}, self._by_known_id()
            for anchor_id, fields in changes.items():
                before = present.get(self._known_as(anchor_id), Anchor(anchor_id))
                rows[before.id] = replace(before, **fields)
            if len(rows) > MAX_ANCHORS:
                raise ConflictError(f"the hub holds at most {MAX_ANCHORS:,} anchors; remove some")
            self._save(list(rows.values()))

    def remove(self, anchor_id: str) -> None:
        with self.lock:
            self.check_file()
            if self.get(anchor_id) is None:
                raise NotFoundError("there is no such anchor")
            name = self._known_as(anchor_id)
            self._save([anchor for anchor in self._table.anchors if self._known_as(anchor.id) != name])

    def change_those(self, is_meant: Callable[[Anchor], bool], **fields: Any) -> None:
        """For a change of the site, such as a room's new name. It moves no anchor."""
        with self.lock:
            self.check_file(is_meant)
            self._save([replace(one, **fields) if is_meant(one) else one for one in self._table.anchors])
            self.on_relabel(is_meant, fields)

    def check_file(self, is_meant: Callable[[Anchor], bool] | None = None) -> None:
        """Raises ConflictError if a change, of those or of any, would overwrite a bad file."""
        self.refresh()
        if self.problem and (is_meant is None or any(map(is_meant, self._table.anchors))):
            raise ConflictError(f"{self.problem}. Mend the file first, so that nothing in it is lost")

    def _by_known_id(self) -> dict[str, Anchor]:
        """If a renamed receiver has a row under each of its names, the later row counts."""
        return {self._known_as(anchor.id): anchor for anchor in self._table.anchors}

    def _save(self, anchors: list[Anchor]) -> None:
        if anchors == self._table.anchors:
            return
        table = self._table.holding(anchors)
        write_atomically(self._path, table.to_bytes())
        self._table, self._stamp = table, stamp(self._path)
        self._changed()


def is_placed(anchor: Anchor) -> bool:
    """Whether it has a room or a point. A floor alone places nothing."""
    return anchor.room is not None or anchor.x is not None
