local total = 0
for i = 1, 20000 do
    total = total + #tostring({i} and i)
    if i % 500 == 0 and not pcall(error, "bad") then total = total + 1 end
end
local next_one = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i) end end)
collectgarbage()
print(total, next_one(), next_one(), pcall(string.rep))
print(pcall(table.sort, {3, 2, 1}, function() error("in a callback") end))
