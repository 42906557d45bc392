/** PostgreSQL's built-in functions, as far as a query's tables depend on them. */

/** These compute on their arguments alone. Any other function may read or write tables that the query does not name. */
export const PURE_FUNCTIONS: ReadonlySet<string> = new Set(
  `count sum avg min max bool_and bool_or every array_agg string_agg json_agg jsonb_agg json_object_agg
  jsonb_object_agg stddev stddev_pop stddev_samp variance var_pop var_samp corr mode percentile_cont percentile_disc
  row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value
  abs ceil ceiling floor round trunc mod power sqrt exp ln log sign div random width_bucket
  lower upper initcap length char_length character_length octet_length concat concat_ws format left right lpad rpad
  btrim ltrim rtrim substring substr position strpos replace reverse repeat split_part starts_with translate overlay
  regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table string_to_array
  like_escape similar_to_escape md5 sha256 encode decode ascii chr gen_random_uuid
  now clock_timestamp age date date_part date_trunc date_bin extract make_date make_interval make_timestamp timezone
  overlaps to_char to_date to_number to_timestamp
  array_length array_position array_append array_cat array_remove array_to_string cardinality unnest generate_series
  to_json to_jsonb row_to_json json_build_object jsonb_build_object json_build_array jsonb_build_array
  json_array_elements jsonb_array_elements jsonb_array_elements_text json_array_length jsonb_array_length json_each
  jsonb_each jsonb_each_text jsonb_object_keys jsonb_extract_path jsonb_extract_path_text jsonb_set jsonb_typeof
  jsonb_pretty to_tsvector to_tsquery plainto_tsquery websearch_to_tsquery ts_rank
  json_array_elements_text json_each_text json_object_keys json_extract_path json_extract_path_text json_typeof
  jsonb_strip_nulls jsonb_insert jsonb_path_query jsonb_path_query_first jsonb_path_query_array jsonb_path_exists
  array_to_json array_lower array_upper array_prepend array_replace array_positions generate_subscripts
  pow cbrt log10 gcd lcm pi radians degrees sin cos tan asin acos atan atan2 bit_and bit_or any_value
  covar_pop covar_samp regr_slope regr_intercept regr_r2 num_nulls num_nonnulls
  regexp_count regexp_like regexp_substr regexp_instr to_hex quote_ident quote_literal ts_rank_cd ts_headline
  make_time make_timestamptz justify_days justify_hours justify_interval isfinite daterange tsrange tstzrange
  pg_typeof pg_size_pretty version current_database current_schema`.split(/\s+/),
);

export const FILE_FUNCTIONS = /^(pg_read_|pg_ls_|pg_stat_file|pg_file_|lo_import|lo_export)/;
