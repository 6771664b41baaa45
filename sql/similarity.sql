-- Search by example: a weighted mean, over the channels, of the cosine between two descriptions.

-- Moments on a grid count for little: a caption or a crop moves them most.
CREATE MACRO example_weight(channel) AS if(kind_of(channel) IN ('colour', 'texture', 'layout'), 0.1, 1);

-- Motion counts only if something moves in the example: its bits are neither all clear nor all set.
CREATE MACRO is_motionless(channel, bits) AS
kind_of(channel) = 'motion' AND bit_count(bits::BIT) IN (0, 8 * octet_length(bits));

-- `example` names a table with one picture's rows of vectors, signs and bags, put together by column name.
CREATE MACRO likeness_to(example) AS TABLE
WITH _signs AS (
    SELECT version, channel, bits, kind_of(channel) = 'motion' AS is_motion FROM query_table(example)
    WHERE bits IS NOT NULL AND NOT is_motionless(channel, bits)
), _of_signs AS NOT MATERIALIZED (
    SELECT shot_id, video_id, version, is_motion, if(
        is_motion AND bit_count(f.bits::BIT) = 0, NULL,
        1 - bit_count(xor(f.bits::BIT, e.bits::BIT)) / (4 * octet_length(e.bits))
    ) AS cosine
    FROM stored.signs AS f JOIN _signs AS e USING (version)
), cosines AS (
    SELECT shot_id, video_id, cosine FROM _of_signs WHERE NOT is_motion
    UNION ALL
    -- A shot without motion is taken to move as much like the example as the others do on average.
    SELECT shot_id, video_id, coalesce(cosine, avg(cosine) OVER (PARTITION BY version))
    FROM _of_signs WHERE is_motion AND is_live(video_id)
    UNION ALL
    SELECT shot_id, video_id, e.weight * list_dot_product(f.vector, e.vector)
        / greatest(sqrt(list_dot_product(f.vector, f.vector) * list_dot_product(e.vector, e.vector)), 1e-12)
    FROM stored.vectors AS f
    JOIN (
        SELECT version, vector, example_weight(channel) AS weight FROM query_table(example) WHERE vector IS NOT NULL
    ) AS e USING (version)
    UNION ALL
    -- Bags of words meet as the roots of their weights, so that a few repeated words cannot decide the match.
    SELECT shot_id, video_id, sum(sqrt(f.weight * e.weight)) / any_value(e.total)
    FROM (SELECT shot_id, video_id, version, unnest(words) AS word, unnest(weights) AS weight FROM stored.bags) AS f
    JOIN (
        SELECT version, unnest(words) AS word, unnest(weights) AS weight, list_sum(weights) AS total
        FROM query_table(example)
    ) AS e USING (version, word)
    GROUP BY shot_id, video_id, version
)
SELECT shot_id, video_id, round(sum(cosine) / (
    SELECT sum(example_weight(channel)) FROM query_table(example)
    WHERE len(words) IS DISTINCT FROM 0 AND (bits IS NULL OR version IN (SELECT version FROM _signs))
), 6) AS score
FROM cosines
WHERE is_live(video_id)
GROUP BY shot_id, video_id;

-- One shot's rows, in the form that likeness_to takes.
CREATE MACRO features_of(example_id) AS TABLE
SELECT * EXCLUDE (_id) FROM (
    SELECT * RENAME (shot_id AS _id)
    FROM (FROM stored.vectors UNION ALL BY NAME FROM stored.signs UNION ALL BY NAME FROM stored.bags)
)
WHERE _id = example_id AND is_current(version);

-- Every shot's likeness to one shot of the index, which is itself the best.
CREATE MACRO likeness(example_id) AS TABLE
WITH _example AS MATERIALIZED (FROM features_of(example_id))
SELECT shot_id, score FROM likeness_to('_example')
UNION ALL FROM refuse_if(
    NOT is_empty() AND NOT EXISTS (FROM _example), format('The index has no features of a shot ''{}''.', example_id)
);

CREATE MACRO similar_shots(example_id, k) AS TABLE
WITH alike AS (FROM likeness(example_id))
FROM rank_shots('alike', k);
