-- Pairs of shots from different takes that show nearly the same picture: repeats, re-encodes and resized copies.
-- For cropped or captioned copies of one shot, use similar_shots(shot_id, k).
--   vidx sql -f near_duplicates --set distance=3
WITH moments AS MATERIALIZED (
    SELECT shot_id, take_id, vector FROM features JOIN shots USING (shot_id) WHERE channel = 'colour' AND NOT blank
), patterns AS (
    -- A cell has nine colour moments; the first and the fourth are the mean and the spread of its lightness.
    SELECT shot_id, array_to_string(
        [(vector[9 * cell + moment] > vector[9 * cell + 9 + moment])::INTEGER FOR cell IN range(24)], ''
    ) AS pattern, moment
    FROM moments, (VALUES (1), (4)) AS chosen(moment)
), buckets AS (
    -- Only shots that agree on a long stretch of their pattern are compared, which is far fewer than all pairs.
    SELECT shot_id, (moment, first, substr(pattern, first, 16)) AS bucket
    FROM patterns, (VALUES (1), (5), (9)) AS stretch(first)
), candidates AS (
    SELECT DISTINCT a.shot_id, b.shot_id AS other_shot_id
    FROM buckets AS a JOIN buckets AS b ON a.bucket = b.bucket AND a.shot_id < b.shot_id
), pairs AS (
    SELECT candidates.*, list_distance(a.vector, b.vector) / sqrt(len(a.vector)) AS distance
    FROM candidates
    JOIN moments AS a USING (shot_id)
    JOIN moments AS b ON b.shot_id = other_shot_id
    WHERE a.take_id != b.take_id
), placed AS (
    SELECT shot_id, path, start_s FROM shots JOIN videos USING (video_id)
)
SELECT shot_id, a.path, a.start_s, other_shot_id, b.path AS other_path, b.start_s AS other_start_s, distance
FROM pairs JOIN placed AS a USING (shot_id) JOIN placed AS b ON b.shot_id = other_shot_id
WHERE distance <= coalesce(getvariable('distance')::DOUBLE, 3)
ORDER BY distance, shot_id, other_shot_id;
