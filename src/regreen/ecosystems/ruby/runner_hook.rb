# Loaded into every Ruby process of a command, so that RSpec and minitest report each test.
# It requires nothing: a library loaded before Bundler may be a version that the Gemfile forbids.
module RegreenHook
  INSIDE = "REGREEN_INSIDE_A_RUNNER".freeze

  class << self
    # The [file, name] of each test that this run is narrowed to, or nil for all of them.
    attr_reader :only

    def start(runner)
      @runner = runner
      list = File.join(__dir__, "only-#{runner}.tsv")
      return unless File.exist?(list)

      @only = File.readlines(list, chomp: true, encoding: "UTF-8").map { |row| row.split("\t", 2) }
    end

    def listing?
      @report && File.exist?(File.join(__dir__, "listing"))
    end

    def record(file, name, outcome, broken = false)
      row = "[#{quoted(file ? File.expand_path(file, @root) : "")},#{quoted(name)},"
      @report.syswrite("#{row}\"#{outcome}\",#{broken}]\n")
    end

    # Opened before any test runs: a test may fake the file system or change directory.
    def open_report
      ENV[INSIDE] = "1"
      @root ||= Dir.pwd
      trap("URG") { give_stacks }
      @report ||= File.open(File.join(__dir__, "#{Process.pid}.#{@runner}"), "ab")
    end

    # When the time is up, regreen sends a signal that a process would otherwise ignore.
    def give_stacks
      lines = Thread.list.flat_map { |thread| ["Thread", *thread.backtrace] }
      File.write(File.join(__dir__, "#{Process.pid}.stack"), lines.join("\n"))
    end

    def quoted(text)
      plain = text.to_s.dup.force_encoding("UTF-8").scrub
      %("#{plain.gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }}")
    end
  end

  module RSpecReporter
    { example_passed: "passed", example_failed: "failed", example_pending: "skipped" }
      .each do |event, outcome|
        define_method(event) do |example|
          file = example.metadata[:rerun_file_path]
          RegreenHook.record(file, example.full_description.strip, outcome)
          super(example)
        end
      end

    def initialize(*)
      RegreenHook.start("rspec")
      RegreenHook.open_report
      super
    end

    def notify_non_example_exception(error, context)
      RegreenHook.record(context[/while loading (.*\.rb)\.$/, 1], "", "failed", true)
      super
    end
  end

  module RSpecFiles
    def files_to_run
      RegreenHook.start("rspec")
      files = RegreenHook.only&.map(&:first)
      return super if files.nil? || files.include?("")

      super.select { |file| files.include?(File.expand_path(file)) }
    end
  end

  module RSpecExamples
    # An example with no description of its own gets the rest of its name as it runs.
    def prune(examples)
      names = RegreenHook.only&.map(&:last)
      return super if names.nil? || names.include?("")

      super.select { |example| names.any? { |name| name.start_with?(example.full_description.strip) } }
    end
  end

  module MinitestReporter
    def start
      RegreenHook.start("minitest")
      RegreenHook.open_report
      super
    end

    def record(result)
      outcome = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      RegreenHook.record(result.source_location.first, "#{result.klass}##{result.name}", outcome)
      super
    end
  end

  module MinitestTests
    def runnable_methods
      if RegreenHook.listing?
        super.each do |test|
          RegreenHook.record(instance_method(test).source_location.first, "#{name}##{test}", "skipped")
        end
        return []
      end
      names = RegreenHook.only&.map { |_, name| name.split("#", 2).last }
      names.nil? || names.include?(nil) ? super : super & names
    end
  end

  PATCHES = {
    "RSpec::Core::Reporter" => ->(owner) { owner.prepend(RSpecReporter) },
    "RSpec::Core::Configuration" => ->(owner) { owner.prepend(RSpecFiles) },
    "RSpec::Core::FilterManager" => ->(owner) { owner.prepend(RSpecExamples) },
    "Minitest::CompositeReporter" => ->(owner) { owner.prepend(MinitestReporter) },
    "Minitest::Test" => ->(owner) { owner.singleton_class.prepend(MinitestTests) }
  }.freeze
  NAME = Module.instance_method(:name)

  unless ENV.key?(INSIDE) || ENV.key?("PYTEST_CURRENT_TEST")
    TracePoint.new(:class) { |opened| PATCHES[NAME.bind(opened.self).call]&.call(opened.self) }.enable
  end
end
