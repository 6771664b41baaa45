"""The stored labels in the form of a labels file, which any index of the same footage can import."""

from collections.abc import Sequence

from duckdb import DuckDBPyRelation

from vidx.errors import VidxError
from vidx.filters import Filter
from vidx.store.readers import labelled_concepts
from vidx.store.snapshot import MACROS, Snapshot
from vidx.text import spellings

# A row for each labelled shot, so that editing one row changes that shot. It goes by content and time, because a shot
# id means another shot in another index, and a path may come to hold other footage.
_LABELS = """
    WITH
        own AS MATERIALIZED (FROM stored.labels WHERE list_contains($1, concept)),
        shot_labels AS (
            SELECT
                shot.video_id, shot.start_s, shot.end_s, concept, winner.label,
                list(DISTINCT span) FILTER (hit.label = winner.label) AS spans,
                list(DISTINCT span) FILTER (hit.label != winner.label) AS outranked
            FROM resolve_labels('own') AS winner
            JOIN (FROM label_hits('own') WHERE NOT overruled) AS hit USING (shot_id, concept)
            JOIN stored.shots AS shot USING (shot_id),
            (SELECT [greatest(hit.start_s, shot.start_s), least(hit.end_s, shot.end_s)] AS span)
            WHERE span[1] <= span[2]
            GROUP BY ALL
        ),
        of_shots AS (
            SELECT
                path, if(duration_s > 0, start_s, NULL) AS start_s, if(duration_s > 0, end_s, NULL) AS end_s,
                concept, label, fingerprint || coalesce(printf('-%016x', pictures), '') AS fingerprint,
                -- Another index may divide the shot further. A moment must not grow there, and a loser may win.
                nullif(array_to_string(
                    if(list_contains(spans, [start_s, end_s]), [[start_s, end_s]], list_sort(spans))::VARCHAR[]
                    || [concat(span::VARCHAR, '=', 1 - label) FOR span IN list_sort(coalesce(outranked, []))
                        IF duration_s > 0],
                    ' '
                ), [start_s, end_s]::VARCHAR)
            FROM shot_labels JOIN stored.videos AS video USING (video_id)
            WHERE {within}
            QUALIFY 1 = row_number() OVER (
                PARTITION BY video.fingerprint, start_s, end_s, concept, label ORDER BY replaced, video_id
            )
        ),
        without_footage AS (
            SELECT
                arg_max(path, sequence), if(isinf(end_s), NULL, start_s), if(isinf(end_s), NULL, end_s),
                concept, arg_max(label, sequence), fingerprint || coalesce(printf('-%016x', max(pictures)), ''),
                if(width_s IS NULL, NULL, concat([start_s, end_s]::VARCHAR, '=', arg_max(label, sequence)))
            FROM own LEFT JOIN (SELECT fingerprint, video_id FROM stored.videos) USING (fingerprint)
            WHERE video_id IS NULL AND {within}
            GROUP BY fingerprint, concept, start_s, end_s, width_s
        )
    FROM (FROM of_shots UNION ALL FROM without_footage) AS _(path, start_s, end_s, concept, label, fingerprint, exact_s)
    ORDER BY concept, path, fingerprint, start_s
"""


def labels_table(snapshot: Snapshot, concepts: Sequence[str], within: Filter) -> DuckDBPyRelation:
    """The labels of these concepts, or of all."""
    known = labelled_concepts(snapshot.connection)
    if not known:
        raise VidxError("The index has no labels. Add some with `vidx label` or `vidx serve`.")
    names = spellings(concepts, known, "No shot is labelled {}.") or known
    return snapshot.connection_with(*MACROS).sql(_LABELS.format(within=within.condition), params=[names])
