-- Rankings. Ties break as NIST's scorers break them: by shot id, descending. This builds on concepts.sql
-- and occurrences.sql.

-- A hit is (shot_id, video_id, start_s, end_s, score). Its times are NULL if they are those of its shot, so that only
-- the best hits need to be joined with shots. This gives the k best, with their files.
CREATE MACRO rank_hits(hits, k) AS TABLE
SELECT
    row_number() OVER (ORDER BY score DESC, shot_id DESC, hit.start_s) AS rank, shot_id, path,
    coalesce(hit.start_s, shot.start_s) AS start_s, coalesce(hit.end_s, shot.end_s) AS end_s, score
FROM (SELECT shot_id, start_s, end_s, score FROM query_table(hits) ORDER BY score DESC, shot_id DESC, start_s LIMIT k) AS hit
JOIN shots AS shot USING (shot_id)
JOIN videos USING (video_id)
ORDER BY rank;

-- The hits of two clauses that both hold in a shot. Their scores multiply, and times of a hit's own are kept.
CREATE MACRO both_hits(first_hits, second_hits) AS TABLE
SELECT
    shot_id, a.video_id, coalesce(a.start_s, b.start_s) AS start_s, coalesce(a.end_s, b.end_s) AS end_s,
    max(greatest(a.score, 0) * greatest(b.score, 0)) AS score
FROM query_table(first_hits) AS a JOIN query_table(second_hits) AS b USING (shot_id)
GROUP BY ALL;

-- Of some best hits, those that stand for separate occurrences in the k best takes. Hits with times of their own all do.
CREATE MACRO separate_hits(hits, candidates, k, is_likeness) AS TABLE
WITH
    _near AS MATERIALIZED (
        SELECT shot_id, take_id, start_frame AS position FROM shots SEMI JOIN query_table(candidates) USING (video_id)
    ),
    _takes AS (
        SELECT take_id FROM query_table(candidates) JOIN _near USING (shot_id) WHERE start_s IS NULL
        GROUP BY take_id ORDER BY max((score, shot_id)) DESC LIMIT k
    ),
    -- A shot far below every candidate is a dip whatever its score, so that need not be read.
    _high AS (
        SELECT shot_id, score FROM query_table(hits)
        WHERE start_s IS NULL AND score >= (SELECT least(0.75 * min(score), min(score)) FROM query_table(candidates))
    ),
    _pieces AS MATERIALIZED (
        SELECT shot_id, take_id, position, coalesce(if(is_likeness, spread_likeness(score), score), -2) AS score
        FROM _near SEMI JOIN _takes USING (take_id) LEFT JOIN _high USING (shot_id)
    )
FROM query_table(candidates) WHERE start_s IS NOT NULL OR shot_id IN (SELECT shot_id FROM best_pieces('_pieces'));

-- The k best rows of any table of (shot_id, score), with the file and times of each shot.
CREATE MACRO rank_shots(scored, k) AS TABLE
WITH _hits AS (SELECT shot_id, NULL::DOUBLE AS start_s, NULL::DOUBLE AS end_s, score FROM query_table(scored))
FROM rank_hits('_hits', k);

CREATE MACRO top_shots(concept_name, k) AS TABLE
WITH concept_rows AS (FROM concept_scores(concept_name))
FROM rank_shots('concept_rows', k);

-- The rows of a table of (shot_id, score) that lie in a collection.
CREATE MACRO in_collection(scored, collection_name) AS TABLE
SELECT shot_id, score
FROM query_table(scored)
SEMI JOIN (
    SELECT shot_id FROM shots JOIN (SELECT video_id, collection AS _collection FROM videos) USING (video_id)
    WHERE _collection = collection_name
) USING (shot_id);

-- The best shot of each take.
CREATE MACRO best_of_takes(scored) AS TABLE
SELECT arg_max(shot_id, (score, shot_id)) AS shot_id, max(score) AS score
FROM query_table(scored) JOIN shots USING (shot_id)
GROUP BY take_id;
