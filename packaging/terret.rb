class Terret < Formula
  desc "Give every AI coding client the same configuration, exactly once"
  homepage "@HOMEPAGE@"
  version "@VERSION@"
  license "MIT"

  on_macos do
    on_arm do
      url "@URL@/terret-macOS-ARM64.tar.gz"
      sha256 "@macOS-ARM64@"
    end
    on_intel do
      url "@URL@/terret-macOS-X64.tar.gz"
      sha256 "@macOS-X64@"
    end
  end

  on_linux do
    on_arm do
      url "@URL@/terret-Linux-ARM64.tar.gz"
      sha256 "@Linux-ARM64@"
    end
    on_intel do
      url "@URL@/terret-Linux-X64.tar.gz"
      sha256 "@Linux-X64@"
    end
  end

  def install
    bin.install "terret"
    generate_completions_from_executable(bin/"terret", "completions")
  end

  test do
    system bin/"terret", "init", "demo", "--example"
    system bin/"terret", "-C", "demo", "check"
  end
end
