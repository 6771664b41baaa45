-- A shot of one concept that is followed at once, in another take, by a shot of a second.
--   vidx sql -f followed_by --set a=boat --set b=mountain
SELECT first.shot_id, next.shot_id AS next_shot_id, path, first.start_s, next.end_s, a.score * b.score AS score
FROM shots AS first
JOIN shots AS next ON next.video_id = first.video_id AND next.start_frame = first.end_frame
JOIN concept_scores(coalesce(getvariable('a'), 'boat')) AS a ON a.shot_id = first.shot_id
JOIN concept_scores(coalesce(getvariable('b'), 'mountain')) AS b ON b.shot_id = next.shot_id
JOIN videos ON videos.video_id = first.video_id
WHERE next.take_id != first.take_id
ORDER BY score DESC, first.shot_id DESC
LIMIT 20;
