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
