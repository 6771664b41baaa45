-- The best shots of a concept, beside the columns of your own CSV catalogue. Its `file` column holds file names.
--   vidx sql -f with_catalogue --set concept=boat --set catalogue=catalogue.csv
SELECT top.*, catalogue.*
FROM top_shots(coalesce(getvariable('concept'), 'boat'), 20) AS top
LEFT JOIN read_csv(coalesce(getvariable('catalogue'), 'catalogue.csv'), header = true) AS catalogue
    ON parse_filename(catalogue.file) = parse_filename(top.path)
ORDER BY top.rank;
