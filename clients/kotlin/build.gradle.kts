// This file has not been run. The project's own checks compile the same sources with `make kotlin`.

plugins {
    kotlin("jvm") version "2.2.20"
    `java-library`
}

group = "onetime"
version = "0.3.0"

repositories { mavenCentral() }

kotlin {
    explicitApi()
    jvmToolchain(17)
}

dependencies {
    api("org.jetbrains.kotlinx:kotlinx-coroutines-core:1.8.0")
    // The app brings its own OkHttp. Later versions are binary compatible with this one.
    compileOnly("com.squareup.okhttp3:okhttp:3.13.1")
    // Android has org.json built in, and this is its version of it.
    compileOnly("com.vaadin.external.google:android-json:0.0.20131108.vaadin1")
}
