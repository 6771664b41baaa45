-- Rankings. Ties break as NIST's scorers break them: by shot id, descending. This builds on concepts.sql.

-- The k best rows of any table of (shot_id, score), with the file and times of each shot.
CREATE MACRO rank_shots(scored, k) AS TABLE
SELECT row_number() OVER (ORDER BY score DESC, shot_id DESC) AS rank, shot_id, path, start_s, end_s, score
FROM (SELECT shot_id, score FROM query_table(scored) ORDER BY score DESC, shot_id DESC LIMIT k)
JOIN shots USING (shot_id)
JOIN videos USING (video_id)
ORDER BY rank;

CREATE MACRO top_shots(concept_name, k) AS TABLE
WITH concept_rows AS (FROM concept_scores(concept_name))
FROM rank_shots('concept_rows', k);

-- The rows of a table of (shot_id, score) that lie in a collection.
CREATE MACRO in_collection(scored, collection_name) AS TABLE
SELECT shot_id, score
FROM query_table(scored)
SEMI JOIN (
    SELECT shot_id FROM shots JOIN videos AS _videos(video_id, _collection) USING (video_id)
    WHERE _collection = collection_name
) USING (shot_id);

-- A long take is several shots of much the same picture: keep the best of each.
CREATE MACRO best_of_takes(scored) AS TABLE
SELECT arg_max(shot_id, (score, shot_id)) AS shot_id, max(score) AS score
FROM query_table(scored) JOIN shots USING (shot_id)
GROUP BY take_id;
