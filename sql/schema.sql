-- The columns of the Parquet files. These tables stay empty: `stored.NAME` is a view over the live files of
-- `layout.NAME`, and views.sql builds what users query on those.
CREATE SCHEMA layout;
CREATE SCHEMA stored;

CREATE TABLE layout.videos (
    video_id INTEGER,
    collection VARCHAR,
    path VARCHAR,            -- one of its files, a present one if there is any
    status VARCHAR,          -- ok, partial or failed
    problem VARCHAR,         -- why it is partial or failed
    duration_s DOUBLE,
    width INTEGER,           -- as displayed
    height INTEGER,
    frame_rate DOUBLE,
    start_timecode VARCHAR,  -- this, created_at and local_time are the tags of the file at `path`
    created_at TIMESTAMP,
    replaced BOOLEAN,        -- every file that held it now holds something else
    fingerprint VARCHAR,     -- names its pictures; videos that have the same one share their labels
    segmentation VARCHAR,    -- how it was divided into shots
    local_time TIMESTAMP,
    superseded_by INTEGER,   -- the longer or retimed recording that took its place and its labels
    retiming DOUBLE[],       -- the factor and the shift that turn its times into those of that recording
    -- vidx/media/identity.py explains the rest. They are NULL in a video of format 1 until its file is hashed again.
    content VARCHAR,
    pictures UBIGINT,
    pictures_but_last UBIGINT,
    timing DOUBLE[]
);

CREATE TABLE layout.files (
    path VARCHAR,
    video_id INTEGER,        -- NULL for a file without pictures, kept so that it is not read again
    state VARCHAR,           -- present, missing or replaced
    size BIGINT,             -- NULL after a failure that may pass, so that it is read again
    modified_ns BIGINT,
    path_bytes BLOB,         -- the name as the file system has it, which need not be UTF-8
    others BIGINT,           -- a hash of the sizes and times of any other files that the video is read from
    hashed BOOLEAN,          -- its whole content was compared with the video's, and its tags were read
    moved BOOLEAN,           -- it was missing when the video first turned up under another name
    is_link BOOLEAN,         -- it is a symbolic link, and so no copy
    start_timecode VARCHAR,
    created_at TIMESTAMP,    -- when it was recorded, in UTC, if the file says
    local_time TIMESTAMP     -- the same moment by the clock of that place
);

CREATE TABLE layout.shots (
    shot_id VARCHAR,
    master_id VARCHAR,
    video_id INTEGER,
    take_id VARCHAR,
    start_s DOUBLE,
    end_s DOUBLE,
    start_frame BIGINT,
    end_frame BIGINT,
    keyframe_s DOUBLE,
    transition VARCHAR,      -- how the shot begins
    blank BOOLEAN
);

CREATE TABLE layout.keyframes (shot_id VARCHAR, video_id INTEGER, jpeg BLOB);

-- One row for each shot and version of a channel, even where the picture has no keypoints.
CREATE TABLE layout.features (
    shot_id VARCHAR,
    video_id INTEGER,
    channel VARCHAR,
    version VARCHAR,
    vector FLOAT[],
    words INTEGER[],         -- for a bag of words, the word that each weight in `vector` belongs to
    bits BLOB                -- instead of `vector`, for a channel that keeps only signs: 1 is positive
);

-- Labels are kept as they were given, by content and time, so that they outlive any one division into shots.
CREATE TABLE layout.labels (
    fingerprint VARCHAR,
    concept VARCHAR,
    label INTEGER,
    start_s DOUBLE,
    end_s DOUBLE,            -- infinite for a whole video
    shot_id VARCHAR,         -- if the label named a shot
    sequence BIGINT,         -- counts labels in the order given
    import_id INTEGER,       -- counts imports and clicks; NULL for the labels of format 1, which are one import
    source VARCHAR,          -- the labels file, if it came from one
    labelled_at TIMESTAMP,
    width_s DOUBLE,          -- the length of the range that was given, if a part of it has since been removed
    path VARCHAR             -- as its labels file had it, if its footage was not in the index
);

CREATE TABLE layout.concepts (
    concept VARCHAR,
    text VARCHAR,            -- the words that it was given, if any
    collection VARCHAR,      -- the one it was trained on, if only one
    positives INTEGER,
    negatives INTEGER,
    presumed_negatives INTEGER,
    prior DOUBLE,            -- the estimated share of unlabelled shots that show it
    cv_ap DOUBLE,
    trained_at TIMESTAMP
);

CREATE TABLE layout.fusion_weights (concept VARCHAR, channel VARCHAR, weight DOUBLE, gain DOUBLE, bias DOUBLE);
CREATE TABLE layout.scores (concept VARCHAR, channel VARCHAR, shot_id VARCHAR, video_id INTEGER, score FLOAT);
CREATE TABLE layout.fused_scores (concept VARCHAR, shot_id VARCHAR, video_id INTEGER, score DOUBLE);

-- One row for each concept in each cell of `vidx experiment`.
CREATE TABLE layout.experiments (
    experiment VARCHAR,
    cell VARCHAR,
    concept VARCHAR,
    measure VARCHAR,
    depth INTEGER,
    value DOUBLE,
    settings VARCHAR,        -- the cell's whole profile, as JSON
    train VARCHAR,           -- the paths of the labels and of the judgments
    test VARCHAR,
    finished_at TIMESTAMP
);
