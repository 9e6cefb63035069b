std = "lua54"
max_line_length = false -- stylua wraps the code
files["tests"] = { std = "+busted" }
