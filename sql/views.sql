-- The tables that users query. The catalog supplies the macros is_live(video_id), false for a replaced video;
-- is_current(version), false for the features of a channel that is still being built; and is_empty().

-- A shot that lacks a partial channel has zeros there. The catalog supplies is_partial(channel).
CREATE MACRO is_lacking(channel, bits) AS if(is_partial(channel), bit_count(bits::BIT) = 0, false);
CREATE MACRO is_lacking_vector(channel, vector) AS if(is_partial(channel), list_dot_product(vector, vector) = 0, false);

CREATE VIEW videos WITH (DEFER_BINDING) AS
SELECT * EXCLUDE (superseded_by, retiming, content, aliases, pictures, pictures_but_last, timing) FROM stored.videos;

CREATE VIEW files WITH (DEFER_BINDING) AS
SELECT path, video_id, state, size, make_timestamp(modified_ns // 1000) AS modified_at, start_timecode, created_at,
       local_time
FROM stored.files
WHERE video_id IS NOT NULL;

CREATE VIEW shots WITH (DEFER_BINDING) AS FROM stored.shots WHERE is_live(video_id);

CREATE VIEW keyframes WITH (DEFER_BINDING) AS SELECT shot_id, jpeg FROM stored.keyframes WHERE is_live(video_id);

CREATE VIEW shot_measures WITH (DEFER_BINDING) AS
SELECT shot_id, sharpness, brightness, motion, camera, subject_motion FROM stored.shot_measures WHERE is_live(video_id);

CREATE VIEW features WITH (DEFER_BINDING) AS
SELECT shot_id, channel, vector FROM stored.vectors
WHERE is_current(version) AND is_live(video_id) AND NOT is_lacking_vector(channel, vector)
UNION ALL
SELECT shot_id, channel, [if(sign = '1', 1, -1)::FLOAT FOR sign IN string_split(bits::BIT::VARCHAR, '')]
FROM stored.signs WHERE is_current(version) AND is_live(video_id) AND NOT is_lacking(channel, bits);

CREATE VIEW postings WITH (DEFER_BINDING) AS
SELECT channel, unnest(words) AS word, shot_id, unnest(weights) AS weight
FROM stored.bags
WHERE is_current(version) AND is_live(video_id);

CREATE VIEW cues WITH (DEFER_BINDING) AS
SELECT video_id, track, start_s, end_s, text, language FROM stored.cues WHERE text IS NOT NULL AND is_live(video_id);

CREATE VIEW concepts WITH (DEFER_BINDING) AS FROM stored.concepts;

CREATE VIEW fusion_weights WITH (DEFER_BINDING) AS FROM stored.fusion_weights;

CREATE VIEW scores WITH (DEFER_BINDING) AS
SELECT concept, channel, shot_id, score FROM stored.scores WHERE score IS NOT NULL AND is_live(video_id);

CREATE VIEW fused_scores WITH (DEFER_BINDING) AS SELECT concept, shot_id, score FROM stored.fused_scores WHERE is_live(video_id);

CREATE VIEW experiments WITH (DEFER_BINDING) AS FROM stored.experiments;

-- How many labels replaced videos took out of the rankings: those of pictures that no live video has.
CREATE VIEW stored.replaced_labels WITH (DEFER_BINDING) AS
SELECT fingerprint, count(DISTINCT sequence) AS labels
FROM stored.labels
SEMI JOIN (SELECT fingerprint FROM stored.videos GROUP BY 1 HAVING bool_and(replaced)) USING (fingerprint)
GROUP BY fingerprint;
