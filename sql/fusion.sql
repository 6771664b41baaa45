-- Late fusion of probabilities. It fills fused_scores.

-- Bounded, because a stored probability can round to 0 or 1.
CREATE MACRO log_odds(probability) AS
ln(greatest(probability::DOUBLE, 1e-30) / greatest(1 - probability::DOUBLE, 3e-8));

CREATE MACRO probability(odds) AS 1 / (1 + exp(-odds));

-- The papers' fusion is the mean of the probabilities. Learned fusion, which has a gain and a bias, is the
-- weighted mean of their log odds, which those two then calibrate. Each is over the channels that a shot has.
-- It takes the names of tables in the form of `scores` and `fusion_weights`.
CREATE MACRO fuse_scores(scores_table, weights_table) AS TABLE
SELECT
    concept,
    shot_id,
    CASE
        WHEN best IS NULL THEN 0  -- a shot with none of the channels
        WHEN gain IS NULL THEN mean
        WHEN best = 0 THEN 0  -- a blank shot
        ELSE probability(gain * mean + bias)
    END AS score
FROM (
    -- Summed as decimals, so that the order of the rows cannot change the last digit, and with it a tie.
    SELECT
        concept,
        shot_id,
        sum((has * weight * if(gain IS NULL, score, log_odds(score)))::DECIMAL(18, 15))::DOUBLE
            / sum((has * weight)::DECIMAL(18, 15))::DOUBLE AS mean,
        max(score) AS best,
        any_value(gain) + coalesce(sum(has * extra_gain), 0) AS gain,
        any_value(bias) + coalesce(sum(has * extra_bias), 0) AS bias
    FROM (SELECT *, (score IS NOT NULL)::DOUBLE AS has FROM query_table(scores_table))
    JOIN query_table(weights_table) USING (concept, channel)
    GROUP BY concept, shot_id
);
