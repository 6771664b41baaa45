-- Files that could not be read, were read only in part, or are missing.
--   vidx sql -f problems
SELECT files.path, if(state = 'missing', state, status) AS status, problem
FROM files JOIN videos USING (video_id)
WHERE state = 'missing' OR (state = 'present' AND status != 'ok')
ORDER BY files.path;
