-- One call to the store. Redis runs it alone but never rolls it back, so it checks first and writes
-- last. KEYS are a table and its cluster's `meta`. An entry is "VERSION EXPIRY VALUE", with times
-- in microseconds and an expiry of 0 for none.
local entries, meta = KEYS[1], KEYS[2]
local call, server, hold_if_empty, lease = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local key = ARGV[5]

local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local function digits(number) return string.format('%.0f', number) end

local format, known, held_until, last_version =
  unpack(redis.call('HMGET', meta, 'format', 'server', 'held_until', 'version'))
if format and format ~= '1' then
  return redis.error_reply('ERR this cluster was written by a later version of callboard')
end

-- Another server's data may lack the latest claims, and so may none at all.
if known ~= server then
  held_until = digits(now + (known and lease or hold_if_empty))
  redis.call('HSET', meta, 'format', 1, 'server', server, 'held_until', held_until)
end
local held_for = math.max(0, tonumber(held_until) - now)

-- An entry is removed as soon as it is seen to have expired, so a clock that goes back revives none.
local function live(field, entry)
  if not entry then return end
  local version, expiry, value = string.match(entry, '^(%d+) (%d+) (.*)$')
  if expiry == '0' or tonumber(expiry) > now then return version, value end
  redis.call('HDEL', entries, field)
end

if call == 'held_for' then return held_for end

if call == 'list' then
  local cursor, page = unpack(redis.call('HSCAN', entries, ARGV[6], 'MATCH', key .. '*', 'COUNT', 1000))
  local found = {}
  for i = 1, #page, 2 do
    local version, value = live(page[i], page[i + 1])
    if version then found[#found + 1] = {page[i], version, value} end
  end
  return {cursor, found}
end

local version, value = live(key, redis.call('HGET', entries, key))
if call == 'read' then return version and {version, value} or false end

if (version or '') ~= ARGV[6] then return false end
if call == 'put' and held_for > 0 then
  return redis.error_reply('ERR Redis has restarted or lost its data, so new actors wait one lease period')
end
-- Versions keep up with the clock, so they go on growing after the counter has been lost.
version = digits(math.max(now, (tonumber(last_version) or 0) + 1))
redis.call('HSET', meta, 'version', version)
if call == 'delete' then
  redis.call('HDEL', entries, key)
else
  local expiry = call == 'lease' and digits(now + tonumber(ARGV[8])) or '0'
  redis.call('HSET', entries, key, version .. ' ' .. expiry .. ' ' .. ARGV[7])
end
return version
