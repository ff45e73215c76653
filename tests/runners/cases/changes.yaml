patterns: [patterns, --input, "{root}/sample/app.log", --assign]
compare: [compare, --input, "{root}/sample/access.log", "{root}/sample/app.log"]
compare_a_window: [compare, --input, "{root}/sample/access.log", "{root}/sample/app.log", --at, "2024-03-06 12:00", --window, 4h, --against, 1d]
