"""A shell starts a background job with these signals ignored, and the tests send them."""
import signal

for number in (signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)
