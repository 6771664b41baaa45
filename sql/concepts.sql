-- One concept's scores, by its name. This builds on fusion.sql.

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

-- No rows, or an error if there are shots and nothing is trained. A filter on the scores would never run then.
CREATE MACRO require_trained(name) AS TABLE
SELECT NULL::VARCHAR AS shot_id, NULL::DOUBLE AS score
WHERE CASE WHEN len(trained_concepts()) = 0 AND NOT is_empty()
    THEN error(format('No concept ''{}'' is trained. Run `vidx label`, then `vidx train`.', name))
END;

CREATE MACRO concept_scores(concept_name) AS TABLE
SELECT f.shot_id, f.score FROM fused_scores AS f WHERE f.concept = trained_concept(concept_name)
UNION ALL FROM require_trained(concept_name);

-- Over a list of channels, or over all for NULL. The gain and the bias apply only to all channels together.
CREATE MACRO fuse(concept_name, channels) AS TABLE
WITH own_weights AS (
    SELECT *, list(w.channel) OVER () AS names
    FROM fusion_weights AS w
    WHERE w.concept = trained_concept(concept_name)
), chosen_weights AS (
    SELECT
        channels IS NULL OR list_has_all(channels::VARCHAR[], names) AS whole,
        w.* REPLACE (if(whole OR w.gain IS NULL, w.gain, 1) AS gain, if(whole, w.bias, 0) AS bias)
    FROM own_weights AS w
    WHERE CASE
        WHEN channels IS NULL THEN true
        WHEN list_has_all(names, channels::VARCHAR[]) THEN list_contains(channels::VARCHAR[], w.channel)
        ELSE error(format('Cannot fuse {}: the channels are {}.', channels::VARCHAR, list_sort(names)::VARCHAR))
    END
), own_scores AS (
    FROM scores AS s WHERE s.concept = trained_concept(concept_name)
)
SELECT shot_id, score FROM fuse_scores('own_scores', 'chosen_weights')
UNION ALL FROM require_trained(concept_name);
