require_relative 'views'

run ->(env) { [200, {}, [Views.new.public_send(File.basename(env['PATH_INFO']))]] }
