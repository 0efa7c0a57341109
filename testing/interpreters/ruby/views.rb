# The views of config.ru, of which one is slow.
class Views
  def home = 'home'

  def invoice
    i = 0; i += i * i % 7 + 1 while i < 4_000_000 # hot
    'invoice'
  end
end
