-- For wrk: asks in turn for each path in a file of "HASH PATH" lines.
-- Its last line is bytes a second, requests a second, and the number of errors.
local requests, turn = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("GET", line:match(" (.*)"))
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary)
  local seconds, errors = summary.duration / 1e6, summary.errors
  print(string.format("%.0f %.0f %d", summary.bytes / seconds, summary.requests / seconds,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
