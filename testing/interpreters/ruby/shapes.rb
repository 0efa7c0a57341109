# Reaches burn in every way that Ruby has. Each time it prints a JSON line of its nearest callers:
# the names that they should have, with the files and lines of Ruby's own backtrace.
require 'json'

def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def burn(*names)
  places = caller_locations(1, names.size).map { |place| [place.absolute_path || place.path, place.lineno] }
  $stdout.write JSON.generate(names.zip(places).map(&:flatten)) + "\n"
  stop = now + 0.03
  while now < stop
    i = 0; i += 1 while i < 20_000
  end
  0
end

module Shop
  module Audited
    def audit = burn('Shop::Audited#audit', '<main>')
    def self.policy = burn('Shop::Audited.policy', '<main>')
    def tally = burn('Shop::Audited.tally', '<main>')
    module_function :tally
  end

  module Logged
    def close
      super
    end
  end

  class Ledger
    def carried = burn('Shop::Ledger#carried', '<main>')
    def renamed = burn('Shop::Ledger#renamed', '<main>')
  end

  class Account < Ledger
    include Audited
    prepend Logged
    alias other_name renamed
    burn('<class:Account>', '<module:Shop>', '<main>')
    40.times { |n| instance_variable_set("@setting_#{n}", n) }

    def self.open = burn('Shop::Account.open', '<main>')
    def close = burn('Shop::Account#close', 'Shop::Logged#close', '<main>')
    def <=>(_) = burn('Shop::Account#<=>', 'Array#sort', '<main>')
    def method_missing(*) = burn('Shop::Account#method_missing', '<main>')
    def a_name_too_long_to_lie_inside_its_string_in_any_version = burn("Shop::Account##{__method__}")

    def matches
      'abc' =~ /b/
      burn('Shop::Account#matches', '<main>')
    end

    def blocks
      { a: 1 }.each_key do
        loop_once { burn('block (2 levels) in Shop::Account#blocks', 'Shop::Account#loop_once',
                         'block in Shop::Account#blocks', 'Hash#each_key', 'Shop::Account#blocks') }
      end
    end

    def evaluates = eval("burn('Shop::Account#evaluates', 'Kernel#eval')", binding, 'view.erb')
    def loop_once = yield
    def escaped = -> { burn('block in Shop::Account#escaped', '<main>') }

    def rescues
      raise 'on purpose'
    rescue RuntimeError
      burn('rescue in Shop::Account#rescues')
    end

    def self.generate(target)
      target.define_method(:generated) { burn('block in Shop::Account.generate', '<main>') }
    end
  end
end

def größe = burn('Object#größe', '<main>')
def recurse(depth) = depth.zero? ? burn(*['Object#recurse'] * 401, '<main>') : recurse(depth - 1)

if ARGV.include?('after_a_ractor')
  Warning[:experimental] = false
  ractor = Ractor.new { 1 }
  ractor.respond_to?(:value) ? ractor.value : ractor.take
end
GC.verify_compaction_references(toward: :empty) if ARGV.include?('compacted')

account = Shop::Account.new
account.audit
Shop::Audited.policy
Shop::Audited.tally
Shop::Account.open
account.carried
account.other_name
account.close
[account, account].sort
account.missing
account.a_name_too_long_to_lie_inside_its_string_in_any_version
account.matches
account.blocks
account.escaped.call
account.rescues
account.evaluates
Shop::Account.generate(Shop::Ledger)
account.generated
größe
recurse(400)
def account.alone = burn('alone', '<main>')
account.alone
Class.new { def nameless = burn('nameless', '<main>') }.new.nameless
File.open(__FILE__) { burn('block in <main>', 'IO.open', '<main>') }
eval("\nburn('<main>', 'Kernel#eval', '<main>')", binding, 'template.erb', 10)
File.write('größe.rb', "\nburn('<top (required)>', 'Kernel#load', '<main>')")
load './größe.rb'
Thread.new { burn('block in <main>') }.join
Fiber.new { burn('block in <main>') }.resume
(1..1).lazy.map { burn('block in <main>') }.next
