return { restore = function() end, publish = function() end }
