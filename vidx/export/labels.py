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
                shot.video_id, shot.start_s, shot.end_s, concept, label,
                list(DISTINCT [greatest(hit.start_s, shot.start_s), least(hit.end_s, shot.end_s)]) AS spans
            FROM resolve_labels('own')
            JOIN (FROM label_hits('own') WHERE NOT overruled) AS hit USING (shot_id, concept, label)
            JOIN stored.shots AS shot USING (shot_id)
            WHERE hit.start_s <= shot.end_s AND hit.end_s >= shot.start_s
            GROUP BY ALL
        ),
        of_shots AS (
            SELECT
                path, if(duration_s > 0, start_s, NULL) AS start_s, if(duration_s > 0, end_s, NULL) AS end_s,
                concept, label, fingerprint || coalesce(printf('-%016x', pictures), '') AS fingerprint,
                -- A moment must not grow into a whole shot, which another index may divide further.
                if(list_contains(spans, [start_s, end_s]), NULL, array_to_string(list_sort(spans)::VARCHAR[], ' '))
            FROM shot_labels JOIN stored.videos AS video USING (video_id)
            WHERE {within}
            QUALIFY 1 = row_number() OVER (
                PARTITION BY video.fingerprint, start_s, end_s, concept, label ORDER BY replaced, video_id
            )
        ),
        without_footage AS (
            SELECT
                arg_max(path, sequence), if(isinf(end_s), NULL, start_s), if(isinf(end_s), NULL, end_s),
                concept, arg_max(label, sequence), fingerprint, NULL
            FROM own LEFT JOIN (SELECT fingerprint, video_id FROM stored.videos) USING (fingerprint)
            WHERE video_id IS NULL AND {within}
            GROUP BY fingerprint, concept, start_s, end_s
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
