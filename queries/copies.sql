-- Videos that are on disk more than once, with the same pictures and sound, and the bytes that the extra copies take.
-- That is NULL for files from an index of format 1, which may differ in sound, until they are ingested again.
--   vidx sql -f copies
SELECT
    video_id,
    list(path ORDER BY path) AS paths,
    if(bool_and(hashed IS TRUE), sum(size) - max(size), NULL)::BIGINT AS spare_bytes
FROM stored.files
WHERE state = 'present' AND video_id IS NOT NULL AND is_link IS NOT TRUE
GROUP BY video_id
HAVING count(*) > 1
ORDER BY spare_bytes DESC, video_id;
