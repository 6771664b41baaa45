"""Which profile an ingest leaves the index with. A new release never starts hours of work unasked."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from vidx.profiles import Profile, built_in, built_in_definition, channel_of, load_profile, parse_profile
from vidx.store.snapshot import Snapshot

log = logging.getLogger(__name__)


def choose_profile(
    asked: str | Path | None, stored: dict[str, Any] | None, relearn: bool, imported: Collection[str] = ()
) -> Profile | None:
    """None if the index keeps the one that it has."""
    if not stored or stored["name"] not in built_in() or str(asked or stored["name"]).casefold() != stored["name"]:
        built = parse_profile(stored) if stored and not relearn else None
        return None if asked is None else load_profile(asked, built, imported)
    name, own = stored["name"], parse_profile(stored)
    old, new = _settings(own), _settings(built_in_definition(name))
    # Format 1, which has no tracks, gave a user's default.toml the name of the built-in profile too.
    may_be_users = asked is None and "tracks" not in stored and any(new.get(key) != old[key] for key in old)
    if relearn and not may_be_users:
        return load_profile(name)
    if (asked or relearn) and old != new:
        log.info(
            "The index keeps profile %s as it was built. Today's differs in %s: take it with `--profile %s --relearn`.",
            *(name, ", ".join(sorted(key for key in old | new if old.get(key) != new.get(key))), name),
        )
    return None


def needs_measures(profile: Profile) -> bool:
    return any(channel.extractor.takes_signatures for channel in profile.channels.values())


def announce_work(snapshot: Snapshot, profile: Profile, relearn: bool) -> None:
    """Say how much a change of profile or `--relearn` is about to do."""
    catalog, work, built, changed = snapshot.catalog, [], [], False
    if catalog.measures_all or relearn or needs_measures(profile):
        query = """
            SELECT count(*), sum(duration_s) FROM videos ANTI JOIN stored.shot_measures USING (video_id)
            WHERE frame_rate IS NOT NULL AND NOT replaced AND status != 'failed'
        """
        ((videos, seconds),) = snapshot.rows(query)
        purpose = "motion" if needs_measures(profile) else "measures, though the profile has no motion channel"
        work += [f"read {videos} videos ({seconds / 60:,.1f} minutes) again for their {purpose}"] if videos else []
    for name, channel in profile.channels.items():
        state = catalog.channels.get(name)
        changed |= not state or channel_of(state).model_dump() != channel.model_dump()
        old = state and channel_of(state).extractor.settings_for("encode")
        if old != channel.extractor.settings_for("encode") or (relearn and state and state.model):
            built.append(name)
    work += [f"build {', '.join(built)} for {snapshot.count('shots'):,} shots"] if built else []
    dropped = [name for name in catalog.channels if name not in profile.channels]
    work += [f"drop the channels {', '.join(dropped)}"] if dropped else []
    work += [f"train {len(catalog.detectors)} concepts again"] if catalog.detectors and (built or changed) else []
    if work and catalog.channels:
        log.info("This will %s. It can be stopped and taken up again.", "; ".join(work))


def _settings(profile: Profile) -> dict[str, Any]:
    """What was set, with each channel apart. A model's commit and the like are filled in when a profile is taken."""
    channels = {
        f"channel {name}": {
            key: value for key, value in channel.model_dump().items() if key not in channel.extractor.filled_in
        }
        for name, channel in profile.channels.items()
        if channel.extractor.source != "imported"
    }
    return profile.model_dump(exclude={"channels"}, exclude_defaults=True) | channels
