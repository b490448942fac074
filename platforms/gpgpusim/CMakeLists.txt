target_sources(heddle_config PRIVATE listing.c options.c reader.c rules.c values.c)
target_sources(heddle_run PRIVATE stats.c)
