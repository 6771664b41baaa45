-- Videos that are on disk more than once, and the bytes that the extra copies take.
--   vidx sql -f copies
SELECT video_id, list(path ORDER BY path) AS paths, (sum(size) - max(size))::BIGINT AS spare_bytes
FROM files
WHERE state = 'present'
GROUP BY video_id
HAVING count(*) > 1
ORDER BY spare_bytes DESC, video_id;
