# usage: parallel.rb threads|ractors SECONDS
# Three workers, each in a method of its own, which spends its time in C methods. Threads work without
# the GVL, while the main thread collects and compacts. They sort strings, which calls no method:
# Ruby 3.1 crashes by itself if another thread compacts during a comparison.
require 'zlib'
Warning[:experimental] = false
TEXT = Random.new(1).bytes(1 << 14).unpack1('H*').freeze

class Worker
  3.times do |n|
    class_eval(<<~RUBY, "worker_#{n}")
      def work_#{n}(stop)
        until Process.clock_gettime(Process::CLOCK_MONOTONIC) > stop
          Zlib.deflate(TEXT, 6)
          Array.new(2000) { |x| (-x).to_s }.sort
          Thread.pass
        end
      end
    RUBY
  end
end

stop = Process.clock_gettime(Process::CLOCK_MONOTONIC) + ARGV[1].to_f
if ARGV[0] == 'ractors'
  ractors = Array.new(3) { |n| Ractor.new(n, stop) { |own, at| Worker.new.send("work_#{own}", at) } }
  ractors.each { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
else
  threads = Array.new(3) { |n| Thread.new { Worker.new.send("work_#{n}", stop) } }
  GC.compact until threads.all? { |thread| thread.join(0.05) }
end
