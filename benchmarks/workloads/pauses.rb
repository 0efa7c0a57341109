# As pauses.py. With STACKPROF set, that samples whole stacks at 250 Hz.
#
# usage: ruby pauses.rb SECONDS
begin
  require 'stackprof' # In every run, so that loading it is no cost of its samples.
rescue LoadError
  raise if ENV['STACKPROF']
end

DEPTH = 30
LONGEST_TURN_NS = 1500

def level_0(seconds)
  left_ns = (seconds * 1e9).to_i
  last_ns = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  while left_ns > 0
    turn_ns = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - last_ns
    last_ns += turn_ns
    left_ns -= turn_ns if turn_ns < LONGEST_TURN_NS
  end
end

(1..DEPTH - 2).each do |level|
  Object.class_eval("def level_#{level}(a) = level_#{level - 1}(a)", "/srv/app/layer_#{level}.rb")
end
StackProf.start(mode: :cpu, interval: 4000, raw: true) if ENV['STACKPROF']
send("level_#{DEPTH - 2}", ARGV[0].to_f)
StackProf.results('peer') if ENV['STACKPROF'] && StackProf.stop
