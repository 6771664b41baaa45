-- Each video's best shot of a concept.
--   vidx sql -f best_shot_per_video --set concept=boat
SELECT shot_id, path, start_s, end_s, score
FROM concept_scores(coalesce(getvariable('concept'), 'boat'))
JOIN shots USING (shot_id)
JOIN videos USING (video_id)
QUALIFY row_number() OVER (PARTITION BY video_id ORDER BY score DESC, shot_id DESC) = 1
ORDER BY score DESC, shot_id DESC;
