-- Search by example: a weighted mean, over the channels, of the cosine between two descriptions.

-- An embedding knows what kind of thing a picture shows, and the simpler channels would only blur that. Beside it, a
-- little of the Fisher vectors and of motion puts a copy above its look-alikes. Without one, moments on a grid count
-- for little: a caption or a crop moves them most. The catalog supplies kind_of(channel) and has_kind(kind).
CREATE MACRO example_weight(channel) AS CASE
    WHEN kind_of(channel) IN ('colour', 'texture', 'layout') THEN if(has_kind('embedding'), 0, 0.1)
    WHEN kind_of(channel) = 'words' THEN if(has_kind('embedding'), 0, 1)
    WHEN kind_of(channel) IN ('fisher', 'motion') THEN if(has_kind('embedding'), 0.07, 1)
    ELSE 1
END::DOUBLE;

-- Of some rows of vectors, signs and bags, put together by column name, those that have something to match by.
-- Motion has not if nothing moves, and then all of its bits are set.
CREATE MACRO telling_features(features) AS TABLE
SELECT *, example_weight(channel) AS share FROM query_table(features)
WHERE example_weight(channel) > 0 AND CASE
    WHEN bits IS NOT NULL THEN NOT is_lacking(channel, bits)
        AND (kind_of(channel) != 'motion' OR bit_count(bits::BIT) < 8 * octet_length(bits))
    WHEN vector IS NOT NULL THEN NOT is_lacking_vector(channel, vector)
    ELSE len(words) > 0
END;

-- `example` names a table with one picture's telling features. The others name tables in the form of the stored ones.
CREATE MACRO likeness_to(example, vectors, signs, bags) AS TABLE
WITH _dense AS NOT MATERIALIZED (
    SELECT shot_id, video_id, version, is_partial, e.share * if(
        is_partial AND bit_count(f.bits::BIT) = 0, NULL,
        1 - bit_count(xor(f.bits::BIT, e.bits::BIT)) / (4 * octet_length(e.bits))
    ) AS cosine
    FROM query_table(signs) AS f
    JOIN (
        SELECT version, bits, share, is_partial(channel) AS is_partial FROM query_table(example) WHERE bits IS NOT NULL
    ) AS e USING (version)
    UNION ALL
    SELECT shot_id, video_id, version, is_partial, e.share * list_dot_product(f.vector, e.vector) / nullif(
        greatest(sqrt(list_dot_product(f.vector, f.vector) * squares), if(is_partial, 0, 1e-12)), 0
    )
    FROM query_table(vectors) AS f
    JOIN (
        SELECT version, vector, share, is_partial(channel) AS is_partial, list_dot_product(vector, vector) AS squares
        FROM query_table(example) WHERE vector IS NOT NULL
    ) AS e USING (version)
), _cosines AS (
    SELECT shot_id, video_id, cosine FROM _dense WHERE NOT is_partial
    UNION ALL
    -- A shot that lacks a channel is taken to be as much like the example in it as the others are on average.
    SELECT shot_id, video_id, coalesce(cosine, avg(cosine) OVER (PARTITION BY version), 0)
    FROM _dense WHERE is_partial AND is_live(video_id)
    UNION ALL
    -- Bags of words meet as the roots of their weights, so that a few repeated words cannot decide the match.
    SELECT shot_id, video_id, sum(sqrt(f.weight * e.weight)) * any_value(e.scale)
    FROM (
        SELECT shot_id, video_id, version, unnest(words) AS word, unnest(weights) AS weight FROM query_table(bags)
    ) AS f
    JOIN (
        SELECT version, unnest(words) AS word, unnest(weights) AS weight, share / list_sum(weights) AS scale
        FROM query_table(example)
    ) AS e USING (version, word)
    GROUP BY shot_id, video_id, version
)
SELECT shot_id, video_id, round(sum(cosine) / (SELECT sum(share) FROM query_table(example)), 6) AS score
FROM _cosines
WHERE is_live(video_id)
GROUP BY shot_id, video_id;

-- One shot's rows, in the form that telling_features takes.
CREATE MACRO features_of(example_id) AS TABLE
SELECT * EXCLUDE (_id) FROM (
    SELECT * RENAME (shot_id AS _id)
    FROM (FROM stored.vectors UNION ALL BY NAME FROM stored.signs UNION ALL BY NAME FROM stored.bags)
)
WHERE _id = example_id AND is_current(version);

-- Every shot's likeness to one shot of the index, which is itself the best.
CREATE MACRO likeness(example_id) AS TABLE
WITH _example AS MATERIALIZED (FROM features_of(example_id)), _telling AS MATERIALIZED (FROM telling_features('_example'))
SELECT shot_id, score FROM likeness_to('_telling', 'stored.vectors', 'stored.signs', 'stored.bags')
UNION ALL FROM refuse_if(
    NOT is_empty() AND NOT EXISTS (FROM _example), format('The index has no features of a shot ''{}''.', example_id)
);

CREATE MACRO similar_shots(example_id, k) AS TABLE
WITH alike AS (FROM likeness(example_id))
FROM rank_shots('alike', k);
