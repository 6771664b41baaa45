-- One concept's scores, by its name, and the shots that count as showing it. This builds on fusion.sql and labels.sql.

-- Greek has a second small sigma for the end of a word, which lower() never gives.
CREATE MACRO folded(name) AS replace(lower(name), 'ς', 'σ');

-- A trained concept's name as the index spells it, or an error naming the nearest one. The catalog supplies
-- trained_concepts() as a constant list, so that this folds into the filter of a Parquet scan.
CREATE MACRO trained_concept(name) AS
CASE
    WHEN len(trained_concepts()) = 0 THEN name
    WHEN folded(name) IN [folded(known) FOR known IN trained_concepts()]
        THEN [known FOR known IN trained_concepts() IF folded(known) = folded(name)][1]
    ELSE error(format(
        'No concept ''{}'' is trained. Did you mean ''{}''?',
        name,
        list_max([(jaro_winkler_similarity(folded(known), folded(name)), known) FOR known IN trained_concepts()])[2]
    ))
END;

-- No rows of (shot_id, score), or an error. Every column raises it, so that no filter can skip it.
CREATE MACRO refuse_if(condition, message) AS TABLE
SELECT problem AS shot_id, problem::DOUBLE AS score
FROM (SELECT if(condition, error(message), '') AS problem WHERE condition)
WHERE problem != '';

-- While nothing is trained there are no scores, so a filter on them would never call trained_concept.
CREATE MACRO require_trained(name) AS TABLE
FROM refuse_if(
    len(trained_concepts()) = 0 AND NOT is_empty(),
    format('No concept ''{}'' is trained. Run `vidx label`, then `vidx train`.', name)
);

-- An argument is pasted into a macro. So columns near one are renamed, or top_shots(concept, 1) would mean their own.
CREATE MACRO concept_scores(concept_name) AS TABLE
SELECT shot_id, score FROM (SELECT * RENAME (concept AS _concept) FROM fused_scores)
WHERE _concept = trained_concept(concept_name)
UNION ALL FROM require_trained(concept_name);

-- Over a list of channels, or over all for NULL. The gain and the bias apply only to all channels together.
CREATE MACRO fuse(concept_name, channels) AS TABLE
WITH _asked AS (
    SELECT channels::VARCHAR[] AS _channels
), _weights AS (
    SELECT *, list(channel) OVER () AS names, coalesce(list_has_all(_channels, names), true) AS has_all
    FROM (SELECT * RENAME (concept AS _concept) FROM fusion_weights), _asked
    WHERE _concept = trained_concept(concept_name)
), _chosen AS (
    SELECT
        _concept AS concept, channel, weight,
        if(gain IS NULL OR has_all, gain, 1) AS gain, if(has_all, bias, 0) AS bias,
        if(has_all, extra_gain, 0) AS extra_gain, if(has_all, extra_bias, 0) AS extra_bias
    FROM _weights
    WHERE CASE
        WHEN _channels IS NULL THEN true
        WHEN list_has_all(names, _channels) THEN list_contains(_channels, channel)
        ELSE error(format('Cannot fuse {}: the channels are {}.', _channels::VARCHAR, list_sort(names)::VARCHAR))
    END
), _scores AS (
    SELECT * RENAME (_concept AS concept) FROM (SELECT * RENAME (concept AS _concept) FROM scores)
    WHERE _concept = trained_concept(concept_name)
)
SELECT shot_id, score FROM fuse_scores('_scores', '_chosen')
UNION ALL FROM require_trained(concept_name);

-- The shots that count as showing a concept. A label settles that, and gives the score 1. The rest need the threshold.
-- Rankings never use this, or their evaluation would be credited with the labels.
CREATE MACRO shown_concepts(threshold) AS TABLE
WITH _labels AS MATERIALIZED (FROM labels SEMI JOIN shots USING (shot_id))
SELECT concept, shot_id, score FROM fused_scores ANTI JOIN _labels USING (concept, shot_id) WHERE score >= threshold
UNION ALL
SELECT concept, shot_id, 1 FROM _labels WHERE label = 1;

CREATE MACRO shots_showing(concept_name, threshold) AS TABLE
SELECT shot_id, score FROM (SELECT * RENAME (concept AS _concept) FROM shown_concepts(threshold))
WHERE _concept = trained_concept(concept_name)
UNION ALL FROM require_trained(concept_name);
