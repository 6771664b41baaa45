-- Search by example: a weighted mean, over the channels, of the cosine between two descriptions.

-- Moments on a grid count for little: a caption or a crop moves them most. The catalog supplies kind_of(channel).
CREATE MACRO example_weight(channel) AS if(kind_of(channel) IN ('colour', 'texture', 'layout'), 0.1, 1);

-- `example` names a table with one picture's rows in the form of layout.features.
CREATE MACRO likeness_to(example) AS TABLE
WITH described AS NOT MATERIALIZED (
    FROM stored.features WHERE is_current(version) AND is_live(video_id)
), cosines AS (
    SELECT f.shot_id, 1 - bit_count(xor(f.bits::BIT, e.bits::BIT)) / (4 * octet_length(e.bits)) AS cosine
    FROM described AS f
    JOIN (SELECT version, bits FROM query_table(example) WHERE bits IS NOT NULL) AS e USING (version)
    UNION ALL
    SELECT f.shot_id, e.weight * list_dot_product(f.vector, e.vector)
        / greatest(sqrt(list_dot_product(f.vector, f.vector) * list_dot_product(e.vector, e.vector)), 1e-12)
    FROM described AS f
    JOIN (
        SELECT version, vector, example_weight(channel) AS weight
        FROM query_table(example) WHERE bits IS NULL AND words IS NULL
    ) AS e USING (version)
    UNION ALL
    -- Bags of words meet as the roots of their weights, so that a few repeated words cannot decide the match.
    SELECT f.shot_id, sum(sqrt(f.weight * e.weight)) / any_value(e.total)
    FROM (SELECT shot_id, version, unnest(words) AS word, unnest(vector) AS weight FROM described WHERE len(words) > 0) AS f
    JOIN (
        SELECT version, unnest(words) AS word, unnest(vector) AS weight, list_sum(vector) AS total
        FROM query_table(example) WHERE len(words) > 0
    ) AS e USING (version, word)
    GROUP BY f.shot_id, version
)
SELECT shot_id, round(sum(cosine) / (
    SELECT sum(example_weight(channel)) FROM query_table(example) WHERE len(words) IS DISTINCT FROM 0
), 6) AS score
FROM cosines
GROUP BY shot_id;

-- Every shot's likeness to one shot of the index, which is itself the best.
CREATE MACRO likeness(example_id) AS TABLE
WITH _example AS MATERIALIZED (
    FROM (FROM stored.features AS _all(_id) WHERE _id = example_id AND is_current(version)) AS _named(shot_id)
)
FROM likeness_to('_example')
UNION ALL FROM refuse_if(
    NOT is_empty() AND NOT EXISTS (FROM _example), format('The index has no features of a shot ''{}''.', example_id)
);

CREATE MACRO similar_shots(example_id, k) AS TABLE
WITH alike AS (FROM likeness(example_id))
FROM rank_shots('alike', k);
