# The logs have no durations, so --column makes some up for the percentiles.
top: [top, --input, "{logs}", --by, route, device, --where, "status < 400 OR NOT bot", --column, "duration_ms=bytes / 100", --measure, hits, bytes, visitors, errors, error_rate, p50_ms, p99_ms, --sort, visitors, --top, "15"]
top_of_events: [top, --input, "{root}/sample/app.log", --by, logger, hour, --where, "level >= 'WARN'", --top, all]
histogram_measures: [histogram, --input, "{logs}", --interval, 1d, --by, status_class, --client, 203.0.113.0/24, --column, "duration_ms=bytes / 100", --measure, visitors, p95_ms]
acquisition: [acquisition, --input, "{logs}", --timezone, Europe/Berlin]
funnel_split: [funnel, --input, "{logs}", --step, /, /cart, --split_by, channel, is_returning]
