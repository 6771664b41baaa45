-- Late fusion of a concept's probabilities over a list of channels, or over all for NULL. It fills fused_scores.

-- Bounded, because a stored probability can round to 0 or 1.
CREATE MACRO log_odds(probability) AS
ln(greatest(probability::DOUBLE, 1e-30) / greatest(1 - probability::DOUBLE, 3e-8));

CREATE MACRO probability(odds) AS 1 / (1 + exp(-odds));

-- The papers' fusion is the mean of the probabilities. Learned fusion, which has a gain and a bias, is the
-- weighted mean of their log odds; the gain and the bias calibrate it, and so apply only to all channels together.
CREATE MACRO fuse(concept_name, channels) AS TABLE
WITH own AS (
    SELECT * EXCLUDE (concept), list(w.channel) OVER () AS names
    FROM fusion_weights AS w
    WHERE w.concept = trained_concept(concept_name)
), chosen AS (
    SELECT *, channels IS NULL OR list_has_all(channels::VARCHAR[], names) AS whole
    FROM own
    WHERE CASE
        WHEN channels IS NULL THEN true
        WHEN list_has_all(names, channels::VARCHAR[]) THEN list_contains(channels::VARCHAR[], channel)
        ELSE error(format('Cannot fuse {}: the channels are {}.', channels::VARCHAR, list_sort(names)::VARCHAR))
    END
), means AS (
    -- Summed as decimals, so that the order of the rows cannot change the last digit, and with it a tie.
    SELECT
        s.shot_id,
        sum((weight * if(gain IS NULL, s.score, log_odds(s.score)))::DECIMAL(18, 15))::DOUBLE
            / sum(weight::DECIMAL(18, 15))::DOUBLE AS mean,
        max(s.score) AS best
    FROM scores AS s JOIN chosen USING (channel)
    WHERE s.concept = trained_concept(concept_name)
    GROUP BY s.shot_id
)
SELECT
    shot_id,
    CASE
        WHEN gain IS NULL THEN mean
        WHEN best = 0 THEN 0  -- a blank shot
        ELSE probability(if(whole, gain * mean + bias, mean))
    END AS score
FROM means, (SELECT any_value(gain) AS gain, any_value(bias) AS bias, any_value(whole) AS whole FROM chosen);
