package parallax.spark.oltp;

import parallax.spark.Options;

/** The format cosmos.oltp.changeFeed. */
public final class ChangeFeedSource extends OltpSource {
  @Override
  public String shortName() {
    return "cosmos.oltp.changeFeed";
  }

  @Override
  boolean readsFeed(Options options) {
    return true;
  }
}
