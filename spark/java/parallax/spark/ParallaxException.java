package parallax.spark;

/** A failure whose message names the cause in words fit for a user, and holds no key. */
public final class ParallaxException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public ParallaxException(String format, Object... arguments) {
    super(format.formatted(arguments));
  }
}
