"""GMM-HMMs that Kaldi or HTK trained, as models of our own."""
