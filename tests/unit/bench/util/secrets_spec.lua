local secrets = require "bench.util.secrets"

describe("a password in a URL", function()
  for given, shown in pairs {
    ["https://token@host/x"] = "https://host/x",
    ["git+https://u:pw@host/x"] = "git+https://host/x",
    ["postgres://u:pw@db:5432/x"] = "postgres://u@db:5432/x",
    ["redis://:pw@cache"] = "redis://cache",
    ["mysql://u:p@w@db/x"] = "mysql://u@db/x",
    ["amqp://u:p/w+x@queue/x"] = "amqp://u@queue/x",
    ["jdbc:postgresql://db/x?user=u&password=pw&ssl=1"] = "jdbc:postgresql://db/x?user=u&password=***&ssl=1",
    ["a://u:1@h,b://u:2@h"] = "a://u@h,b://u@h",
    ['{"a":"s3://k:pw@b","c":"x@y"}'] = '{"a":"s3://k@b","c":"x@y"}',
    ['"http://h/?token=t\\"quoted"'] = '"http://h/?token=***\\"quoted"',
  } do
    it("is hidden in " .. given, function()
      assert.equal(shown, secrets.hide(given))
    end)
  end

  for _, url in ipairs {
    "ssh://git@host/x",
    "http://host:8080/@scope/name",
    "file:///a@b",
    "http://h mail@example.invalid",
  } do
    it("is not seen in " .. url, function()
      assert.equal(url, secrets.hide(url))
    end)
  end
end)
