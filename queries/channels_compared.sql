-- The best shots of a concept, with each channel's own probability.
--   vidx sql -f channels_compared --set concept=boat
SELECT rank, shot_id, top.score AS fused, string_agg(format('{} {:.2f}', channel, s.score), ', ' ORDER BY channel) AS channels
FROM top_shots(coalesce(getvariable('concept'), 'boat'), 20) AS top
JOIN scores AS s USING (shot_id)
WHERE concept = trained_concept(coalesce(getvariable('concept'), 'boat'))
GROUP BY ALL
ORDER BY rank;
